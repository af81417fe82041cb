import asyncio
import http.client
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from benchmarks.server_process import running
from sos_tf.server.limits import Admission, Limits
from tests.server.material import QUICK, SHOP, refused


def begun(server, headers):
    """A request whose headers are sent, and whose body is not."""
    connection = http.client.HTTPConnection("127.0.0.1", server.client.base_url.port, timeout=60)
    connection.putrequest("POST", "/api/predict")
    for name, value in headers.items():
        connection.putheader(name, value)
    connection.endheaders()
    return connection


def test_it_listens_on_loopback(server):
    assert server.address.startswith("http://127.0.0.1:")


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("/page/settings", {"Host": "localhost:7000", "Origin": "http://localhost:7000"}, 200),
        ("/page/settings", {"Host": "[::1]:7000"}, 200),
        ("/page/settings", {"Host": "other.example", "Origin": "http://other.example"}, 403),
        ("/page/settings", {"Host": "127.0.0.1.other.example"}, 403),
        ("/page/settings", {"Origin": SHOP}, 403),
        ("/api/predict", {"Origin": "https://other.example"}, 403),
        ("/api/predict", {"Origin": "http://127.0.0.1:1"}, 403),
        ("/api/predict", {"Origin": "null"}, 403),
    ],
)
def test_other_sites_are_kept_out(server, path, headers, status):
    response = server.client.post(path, headers=headers)
    assert response.status_code == status
    assert "access-control-allow-origin" not in response.headers


def test_a_named_site_can_call_and_read_errors(server):
    asking = {"Access-Control-Request-Method": "POST", "Origin": SHOP}
    preflight = server.client.options("/api/cutout", headers=asking)
    call = server.client.post("/api/cutout", headers={"Origin": SHOP})
    assert (preflight.status_code, call.status_code) == (200, 400)
    assert {x.headers["access-control-allow-origin"] for x in (preflight, call)} == {SHOP}


def test_the_page_cannot_be_framed_and_only_its_own_files_are_served(server):
    assert "frame-ancestors 'none'" in server.client.get("/").headers["content-security-policy"]
    assert server.client.get("/static/%2e%2e/app.py").status_code == 404


def test_a_large_upload_is_refused_before_it_is_read(server):
    assert begun(server, {"Content-Length": 10**9}).getresponse().status == 413
    form = {"Content-Type": "multipart/form-data; boundary=x", "Transfer-Encoding": "chunked"}
    endless = begun(server, form)
    part = b'--x\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
    for chunk in (part, bytes(1_200_000)):
        endless.send(b"%x\r\n%b\r\n" % (len(chunk), chunk))
    response = endless.getresponse()
    assert response.status == 413 and b"limit of 1 MB" in response.read()


def test_a_stalled_upload_gives_up_its_place():
    async def reader(scope, receive, send):
        await receive()

    admission = Admission(reader, Limits(upload=1, places=1, pixels=1, patience=0.01))
    for _ in range(2):
        with pytest.raises(Exception, match="408"):
            call = admission({"method": "POST", "headers": []}, asyncio.Event().wait, None)
            ThreadPoolExecutor(1).submit(
                asyncio.run, call
            ).result()  # Playwright may hold this one.


def test_token_queue_and_sigterm(photos, monkeypatch):
    monkeypatch.setenv("SOS_TF_TOKEN", "secret")
    files, token = {"file": (photos / "cat.jpg").read_bytes()}, {"Authorization": "Bearer secret"}
    with running("serve", QUICK, "--threads=1", "--queue=1", "--allow_host=cut.example") as server:
        for wrong in ({}, {"Authorization": "Bearer secre"}, {"Authorization": b"Bearer \xe9"}):
            assert refused(server.client.post("/api/predict", files=files, headers=wrong))[0] == 401

        request = httpx.Request("POST", server.address, files=files, headers=token)
        headers = {x: request.headers[x] for x in ("Content-Type", "Content-Length", *token)}
        held = [begun(server, headers | {"Expect": "100-continue"}) for _ in range(2)]
        for connection in held:  # The server asks for the body once the request has a place.
            assert connection.sock.recv(12, socket.MSG_PEEK) == b"HTTP/1.1 100"
        full = server.client.post("/api/predict", files=files, headers=token)
        assert (full.status_code, full.headers["Retry-After"]) == (503, "1")
        assert server.client.get("/healthz", headers={"Host": "cut.example"}).status_code == 200

        server.process.terminate()
        with pytest.raises(httpx.TransportError):
            for _ in range(600):
                server.client.get("/healthz")
                time.sleep(0.05)
        for connection in held:
            connection.send(request.read())
            assert b'"count": 1' in connection.getresponse().read()
        assert server.process.wait(60) == 0


@pytest.mark.parametrize(
    ("option", "cause"),
    [("--allow_origin=*", "is not like"), ("--token=", "not empty"), ("--port=70000", "port")],
)
def test_a_wrong_option_is_named(cli, option, cause):
    status, _, errors = cli("serve", option)
    assert status == 2 and cause in errors.splitlines()[-1]


def test_a_port_in_use_is_named(cli, server):
    status, _, errors = cli("serve", f"--port={server.client.base_url.port}")
    assert status == 2 and "Cannot listen on 127.0.0.1" in errors
