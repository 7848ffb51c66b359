FROM python:3.11-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/facealbum \
    && /opt/facealbum/bin/pip install --no-cache-dir --constraint requirements.lock .

FROM python:3.11-slim
# This user must be able to read your photos.
ARG UID=1000
RUN useradd --no-log-init --create-home --uid "${UID}" facealbum \
    && install -d -o facealbum -m 700 /library
COPY --from=build /opt/facealbum /opt/facealbum
ENV PATH=/opt/facealbum/bin:$PATH FACEALBUM_LIBRARY=/library
USER facealbum
VOLUME /library
EXPOSE 8000
HEALTHCHECK --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/health'); assert c.getresponse().status == 200"]
ENTRYPOINT ["facealbum"]
CMD ["serve", "--host", "0.0.0.0", "--wait-for-admin"]
