# docker build -t sos-tf .
# docker run --rm -p 127.0.0.1:7000:7000 sos-tf
FROM python:3.14-slim AS build
COPY . /source
RUN python -m venv /opt/sos-tf && /opt/sos-tf/bin/pip install --no-cache-dir '/source[serve]'

FROM python:3.14-slim
COPY --from=build /opt/sos-tf /opt/sos-tf
ENV PATH=/opt/sos-tf/bin:$PATH
USER 65534:65534
EXPOSE 7000
HEALTHCHECK --start-period=30s \
  CMD ["python", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:7000/healthz')"]
# All of the container's addresses. Who can reach them is up to `docker run -p`.
ENTRYPOINT ["sos-tf", "serve", "--host=0.0.0.0"]
