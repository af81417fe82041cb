"""Asks TF Serving over gRPC. Needs tensorflow-serving-api.

python grpc_client.py PHOTO [localhost:8500]
"""

import json
import sys
from pathlib import Path

import grpc
import tensorflow as tf
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc


def main(photo: str, address: str = "localhost:8500") -> None:
    """Prints the answer, with the size of the map's PNG in place of the map."""
    request = predict_pb2.PredictRequest(model_spec={"name": "sos"})
    request.inputs["image_bytes"].CopyFrom(tf.make_tensor_proto([Path(photo).read_bytes()]))
    large_maps = [("grpc.max_receive_message_length", 64 << 20)]  # The default is 4 MiB.
    with grpc.insecure_channel(address, large_maps) as channel:
        reply = prediction_service_pb2_grpc.PredictionServiceStub(channel).Predict(request, 60)
    answer = {name: tf.make_ndarray(x).tolist()[0] for name, x in reply.outputs.items()}
    if "saliency_png_bytes" in answer:
        answer["saliency_png_bytes"] = len(answer["saliency_png_bytes"])
    print(json.dumps(answer))


if __name__ == "__main__":
    main(*sys.argv[1:])
