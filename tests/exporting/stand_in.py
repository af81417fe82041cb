"""A stand-in for TF Serving that follows its documented protocol and runs a real export."""

import base64
import contextlib
import http.server
import json
from concurrent.futures import ThreadPoolExecutor

import grpc
import tensorflow as tf
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc

from tests.support import serving


def _json_value(name, value):
    if not isinstance(value, bytes):
        return value
    return {"b64": base64.b64encode(value).decode()} if name.endswith("_bytes") else value.decode()


def _rest_server(signatures):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status, reply = 404, {"error": "Servable not found for request"}
            if self.path == "/v1/models/sos:predict":
                photos = [base64.b64decode(instance["b64"]) for instance in request["instances"]]
                signature = signatures[request.get("signature_name", "serving_default")]
                columns = {k: x.numpy().tolist() for k, x in signature(tf.constant(photos)).items()}
                rows = [
                    {k: _json_value(k, x[i]) for k, x in columns.items()}
                    for i in range(len(photos))
                ]
                status, reply = 200, {"predictions": rows}
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

        def log_message(self, *arguments):
            pass

    return http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)


@contextlib.contextmanager
def stand_in(version_folder):
    """Yields the model's REST URL and the gRPC address."""
    loaded = tf.saved_model.load(str(version_folder))

    class Service(prediction_service_pb2_grpc.PredictionServiceServicer):
        def Predict(self, request, context):
            if request.model_spec.name != "sos":
                context.abort(grpc.StatusCode.NOT_FOUND, "Servable not found for request")
            inputs = {name: tf.constant(tf.make_ndarray(x)) for name, x in request.inputs.items()}
            outputs = loaded.signatures[request.model_spec.signature_name or "serving_default"](
                **inputs
            )
            return predict_pb2.PredictResponse(
                outputs={k: tf.make_tensor_proto(x) for k, x in outputs.items()}
            )

    server = grpc.server(ThreadPoolExecutor(1))
    prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(Service(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        with serving(_rest_server(loaded.signatures)) as address:
            yield f"{address}/v1/models/sos", f"127.0.0.1:{port}"
    finally:
        server.stop(None)
