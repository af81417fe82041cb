"""One photo's cut-out and objects, from its bytes and the network's answers."""

import keras
import tensorflow as tf

from sos_tf.core.locations import MATTING_NETWORKS
from sos_tf.core.outputs import MAX_BOXES
from sos_tf.core.selection import SPECK
from sos_tf.exporting.cutout.foreground import estimate_foreground
from sos_tf.exporting.cutout.matting import bundled_matte, matted
from sos_tf.exporting.cutout.outline import redrawn
from sos_tf.exporting.decoding import decode, is_opaque, on_backdrop, upright_shape
from sos_tf.exporting.headers import Header
from sos_tf.exporting.profiles import with_profile
from sos_tf.exporting.restoring import owners
from sos_tf.exporting.signatures import Tensors, subjects
from sos_tf.selecting.subject import extent, likeliest_subject


def with_subject(outputs: Tensors) -> Tensors:
    """`Prediction.with_subject`: the `subject`, which may be 0, and with objects their `claims`."""
    saliency, none = outputs["saliency"], outputs.get("scores", tf.zeros(1))[0]
    likeliest = likeliest_subject(keras.ops, saliency, none)
    if "boxes" not in outputs:
        return {"subject": tf.where(tf.reduce_max(saliency) > 0.5, saliency, likeliest)}
    counted = outputs | {"subject": subjects({k: x[None] for k, x in outputs.items()})[0]}
    first = tf.constant([1.0] + [0.0] * (MAX_BOXES - 1)) * tf.reduce_max(likeliest)
    one = {
        "subject": likeliest,
        "count": tf.cast(first[0], tf.int32),
        "boxes": first[:, None] * extent(keras.ops, likeliest),
        "box_scores": first * tf.reduce_max(saliency),
    }
    found = {name: tf.where(outputs["count"] > 0, counted[name], x) for name, x in one.items()}
    claims = tf.transpose(outputs["object_logits"], (2, 0, 1))
    return found | {"claims": claims[found["box_scores"] > 0]}


class Cutouts:
    """Draws a selection with the bundled matting networks and, if given, the `outline` model."""

    def __init__(self, outline: keras.Model | None) -> None:
        self._outline = outline
        self._base, self._refiner = map(bundled_matte, MATTING_NETWORKS)

    def __call__(self, content: tf.Tensor, header: Header, found: Tensors) -> Tensors:
        """`ok`, `cutout_png_bytes` and, if there are any, object ids and a `quality`."""
        nothing = {"ok": tf.constant(False), "cutout_png_bytes": tf.constant(b"")}
        nothing |= {"object_ids_png_bytes": tf.constant(b"")} if "claims" in found else {}
        nothing |= {"quality": tf.constant(0.0)} if self._outline else {}

        def something() -> Tensors:
            pixels = decode(content, header, upright_shape(header))
            shown = on_backdrop(pixels)
            drawn = found | (redrawn(self._outline, found, shown) if self._outline else {})
            base = None if self._outline else self._base
            levels = matted(drawn["subject"], shown, base, self._refiner)
            alpha = tf.cond(
                is_opaque(pixels), lambda: levels, lambda: tf.minimum(levels, pixels[..., 3])
            )
            top = tf.reduce_max(alpha)  # Below half only if the subject is all translucent.
            mask = alpha > tf.where(top > 127, tf.constant(127, tf.uint8), top // 2)

            def pictures() -> Tensors:
                row = {"ok": tf.constant(True), "quality": drawn.get("quality")}
                png = tf.io.encode_png(estimate_foreground(pixels, alpha), compression=1)
                row["cutout_png_bytes"] = with_profile(png, content, header)
                if "claims" in drawn:
                    ids = (owners(drawn["claims"], tf.shape(mask)) + 1) * tf.cast(mask, tf.uint8)
                    row["object_ids_png_bytes"] = tf.io.encode_png(ids[..., None], compression=1)
                return {name: row[name] for name in nothing}

            share = tf.reduce_mean(tf.cast(mask, tf.float32))
            return tf.cond(share >= SPECK, pictures, lambda: nothing)

        return dict(tf.cond(tf.reduce_max(found["subject"]) > 0.5, something, lambda: nothing))
