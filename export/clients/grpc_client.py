"""Asks TF Serving over gRPC. Needs tensorflow-serving-api.

python grpc_client.py PHOTO [localhost:8500] [CUTOUT.png]
"""

import json
import sys
from pathlib import Path

import grpc
import tensorflow as tf
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc


def main(photo: str, address: str = "localhost:8500", cutout: str = "") -> None:
    """Prints the answer, with each PNG's size in its place. `cutout` names a new file for that."""
    signature = "cutout" if cutout else "serving_default"
    request = predict_pb2.PredictRequest(model_spec={"name": "sos", "signature_name": signature})
    request.inputs["image_bytes"].CopyFrom(tf.make_tensor_proto([Path(photo).read_bytes()]))
    large_files = [("grpc.max_receive_message_length", 256 << 20)]  # The default is 4 MiB.
    with grpc.insecure_channel(address, large_files) as channel:
        reply = prediction_service_pb2_grpc.PredictionServiceStub(channel).Predict(request, 60)
    answer = {name: tf.make_ndarray(x).tolist()[0] for name, x in reply.outputs.items()}
    files = {name: x for name, x in answer.items() if name.endswith("_bytes")}
    print(json.dumps(answer | {name: len(content) for name, content in files.items()}))
    if cutout:
        if not answer["ok"]:
            sys.exit(f"{photo} is unreadable, or has no subject.")
        with Path(cutout).open("xb") as file:
            file.write(files["cutout_png_bytes"])


if __name__ == "__main__":
    main(*sys.argv[1:])
