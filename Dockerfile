FROM python:3.13-slim AS build
RUN pip install --no-cache-dir uv
WORKDIR /source
COPY . .
RUN UV_PROJECT_ENVIRONMENT=/opt/vacancy uv sync --frozen --no-dev --no-editable --extra server --compile-bytecode

FROM python:3.13-slim
RUN apt-get update && apt-get install --yes --no-install-recommends fonts-noto-core fonts-noto-cjk \
    && rm -r /var/lib/apt/lists
RUN useradd --uid 10001 --create-home vacancy && install --directory --owner vacancy --mode 700 /data
COPY --from=build /opt/vacancy /opt/vacancy
ENV PATH=/opt/vacancy/bin:$PATH VACANCY_DATA_DIR=/data
USER 10001
WORKDIR /home/vacancy
EXPOSE 8000
CMD ["gunicorn", "--config", "python:apps.site.gunicorn", "--bind", "0.0.0.0:8000"]
