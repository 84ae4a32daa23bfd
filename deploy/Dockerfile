# From the repository's root: docker build --file deploy/Dockerfile --tag evalfleet .
FROM python:3.11-slim AS build
# Without `pii` the image is much smaller, and cannot mask names in production samples.
ARG EXTRAS=parquet,pii
COPY . /source
RUN python -m venv /opt/evalfleet \
    && /opt/evalfleet/bin/pip install --no-cache-dir --constraint /source/constraints.txt "/source[${EXTRAS}]"

FROM python:3.11-slim
# git, for the commit that a run records. The mounted suites belong to another user, whom git would distrust.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends git tzdata \
    && rm --recursive /var/lib/apt/lists \
    && git config --system safe.directory /evals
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
