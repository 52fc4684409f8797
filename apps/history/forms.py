from apps.history.models import Preferences
from apps.teams.merging import MergingForm


class PreferencesForm(MergingForm[Preferences]):
    class Meta:
        model = Preferences
        fields = ["currency", "cpu_price", "memory_price", "gpu_price", "keep_days"]
