"""The models that make an index, which it remembers."""

from sos_tf.core.errors import UsageError
from sos_tf.core.locations import DEFAULT_MODEL
from sos_tf.model import Model
from sos_tf.search import tags
from sos_tf.search.siglip.model import Siglip
from sos_tf.search.store import Store

# Version 1 stored a fingerprint alone. This is that of the only glance that came with it.
_FIRST_GLANCE = "f84001a0b25c981b"


def check_model(store: Store, model: Model) -> None:
    """Raises a UsageError unless the model's embedding is the one that the tag bank is in."""
    model.require("embedding")
    probe = model.predict(tags.PROBE.read_bytes()).outputs["embedding"]
    if probe.shape != store.bank.probe.shape or probe @ store.bank.probe < 0.9:
        raise UsageError("Search needs glance, or a model trained on its frozen backbone.")


def bundled_name(store: Store) -> str:
    """The bundled model that the index follows from release to release; "" for a user's own."""
    first = store.setting("model") in ("", _FIRST_GLANCE)
    return store.setting("bundled") or (DEFAULT_MODEL if first else "")


def accepts(store: Store, model: Model, bundled: str) -> bool:
    """Whether a model may add to the index. `bundled` is its name, if it came with sos-tf."""
    return store.setting("model") in ("", model.fingerprint) or bool(
        bundled and bundled_name(store)
    )


def record_model(store: Store, model: Model, bundled: str) -> None:
    """Makes a model the index's own. Photos that another counted are outdated from then on."""
    if store.setting("model") != model.fingerprint:
        check_model(store, model)
        store.set(model=model.fingerprint, bundled=bundled)


def text_space(store: Store) -> str:
    """The name of the index's text space; "" if it has none. Each set of weights has its own."""
    return (fingerprint := store.setting("text_fingerprint")) and f"siglip {fingerprint}"


def text_model(store: Store) -> Siglip:
    """The model of the index's text space."""
    return Siglip(store.setting("text_source"), store.setting("text_fingerprint"))


def record_text_model(store: Store, model: Siglip | None) -> None:
    """Gives the index a text model, or none. The embeddings of a former one are dropped."""
    former = text_space(store)
    source, fingerprint = (model.source, model.fingerprint) if model else ("", "")
    store.set(text_source=source, text_fingerprint=fingerprint)
    if former and former != text_space(store):
        store.drop_space(former)
