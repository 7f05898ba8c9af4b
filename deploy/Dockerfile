# From the repository's root: docker build --file deploy/Dockerfile --tag oshaberi .
ARG PYTHON=3.12

# The full image has a compiler, for any dependency that has no wheel for this processor.
FROM python:${PYTHON}-bookworm AS build
ENV PIP_NO_CACHE_DIR=1 PATH=/opt/oshaberi/bin:$PATH
WORKDIR /source
COPY constraints.txt .
RUN python -m venv /opt/oshaberi \
    && pip install --constraint constraints.txt torch --index-url https://download.pytorch.org/whl/cpu
COPY . .
RUN pip install --constraint constraints.txt '.[postgres]'

FROM python:${PYTHON}-slim-bookworm
RUN groupadd --gid 10001 oshaberi \
    && useradd --uid 10001 --gid 10001 --home-dir /oshaberi --no-create-home oshaberi \
    && install --directory --owner oshaberi --group oshaberi --mode 0700 /oshaberi
COPY --from=build /opt/oshaberi /opt/oshaberi
ENV PATH=/opt/oshaberi/bin:$PATH OSHABERI_HOME=/oshaberi XDG_CACHE_HOME=/oshaberi/cache
USER 10001:10001
WORKDIR /oshaberi
VOLUME /oshaberi
ENTRYPOINT ["oshaberi"]
CMD ["run"]
