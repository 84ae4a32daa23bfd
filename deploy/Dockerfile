# From the repository's root: docker build --file deploy/Dockerfile --tag evalfleet .
FROM python:3.11-slim AS build
# Without `pii` the image is much smaller, and cannot mask names in production samples.
ARG EXTRAS=parquet,pii
COPY . /source
RUN python -m venv /opt/evalfleet \
    && /opt/evalfleet/bin/pip install --no-cache-dir --constraint /source/constraints.txt "/source[${EXTRAS}]"

FROM python:3.11-slim
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /data evalfleet \
    && install --directory --owner evalfleet --group evalfleet --mode 0700 /data
COPY --from=build /opt/evalfleet /opt/evalfleet
ENV PATH=/opt/evalfleet/bin:$PATH \
    EVALFLEET_HOME=/data/evalfleet \
    EVALFLEET_LOG_FORMAT=json
USER 10001:10001
WORKDIR /evals
ENTRYPOINT ["evalfleet"]
CMD ["--help"]
