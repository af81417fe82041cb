"""One photo's cut-out and objects, from its bytes and the network's answers."""

import tensorflow as tf

from sos_tf.exporting.cutout import ownership
from sos_tf.exporting.cutout.drawings import is_logo, with_insides
from sos_tf.exporting.cutout.foreground import unmixed
from sos_tf.exporting.cutout.insisting import insisting
from sos_tf.exporting.cutout.matting import matted
from sos_tf.exporting.cutout.networks import Matte
from sos_tf.exporting.cutout.profiles import with_profile
from sos_tf.exporting.decoding import decode, is_opaque, on_backdrop, upright_shape
from sos_tf.exporting.headers import Header
from sos_tf.exporting.signatures import Tensors


def with_subject(outputs: Tensors) -> Tensors:
    """`Prediction.with_subject`: the `subject` map and, with objects, what the count keeps.

    The objects' `logits` are [objects, rows, columns]. With no subject, the map is 0.
    """
    if "boxes" not in outputs:
        saliency = outputs["saliency"]
        is_found = tf.reduce_max(saliency) > 0.5
        return {"subject": tf.where(is_found, saliency, insisting(outputs)["saliency"])}

    def counted() -> Tensors:
        own = {name: outputs[name] for name in ("saliency", "count", "boxes", "box_scores")}
        return own | {"logits": tf.transpose(outputs["object_logits"], (2, 0, 1))}

    def uncounted() -> Tensors:
        own = insisting(outputs)
        return own | {"logits": ownership.box_logits(own["boxes"])}

    found = tf.cond(outputs["count"] > 0, counted, uncounted)
    is_kept = found["box_scores"] > 0
    boxes, logits = found["boxes"][is_kept], found["logits"][is_kept]
    subject = ownership.subject(found.pop("saliency"), found["count"], boxes, logits)
    return found | {"subject": subject, "logits": logits}


def _alpha(found: Tensors, pixels: tf.Tensor, mattes: tuple[Matte, Matte]) -> tf.Tensor:
    """`Prediction.alpha` of uint8 RGB or RGBA."""
    shown, opaque = on_backdrop(pixels), is_opaque(pixels)

    def refined() -> tf.Tensor:
        alpha = matted(with_insides(found["subject"], shown), shown, *mattes)
        if "logits" in found:
            alpha = ownership.with_lost(alpha, found["subject"], found["logits"])
        return tf.cond(opaque, lambda: alpha, lambda: tf.minimum(alpha, pixels[..., 3]))

    is_whole = tf.cond(opaque, lambda: False, lambda: is_logo(shown, pixels[..., 3]))
    return tf.cond(is_whole, lambda: pixels[..., 3], refined)


def _object_ids(alpha: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    top = tf.reduce_max(alpha)  # Below half only for a subject that is translucent all over.
    mask = alpha > tf.where(top > 127, tf.constant(127, tf.uint8), top // 2)
    return (ownership.owners(logits, tf.shape(alpha)) + 1) * tf.cast(mask, tf.uint8)


def cutout(
    content: tf.Tensor, header: Header, found: Tensors, mattes: tuple[Matte, Matte]
) -> Tensors:
    """`ok`, `cutout_png_bytes` and, with objects, `object_ids_png_bytes`, for `with_subject`."""
    names = ["cutout_png_bytes", *["object_ids_png_bytes"] * ("logits" in found)]

    def nothing() -> Tensors:
        return {"ok": tf.constant(False)} | dict.fromkeys(names, tf.constant(b""))

    def pictures(pixels: tf.Tensor, alpha: tf.Tensor) -> Tensors:
        images = [unmixed(pixels, alpha)]
        if "logits" in found:
            images.append(_object_ids(alpha, found["logits"])[..., None])
        files = [tf.io.encode_png(image, compression=1) for image in images]
        files[0] = with_profile(files[0], content, header)
        return {"ok": tf.constant(True)} | dict(zip(names, files, strict=True))

    def something() -> Tensors:
        pixels = decode(content, header, upright_shape(header))
        alpha = _alpha(found, pixels, mattes)
        return tf.cond(tf.reduce_max(alpha) > 0, lambda: pictures(pixels, alpha), nothing)

    return dict(tf.cond(tf.reduce_max(found["subject"]) >= 0.5, something, nothing))
