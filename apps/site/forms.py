"""How every form's fields are drawn."""

from django.forms.renderers import DjangoTemplates


class Renderer(DjangoTemplates):
    field_template_name = "ui/field.html"
