"""Adds a user's own tags to an index."""

from collections.abc import Callable
from pathlib import Path

from sos_tf.core.errors import DataError, UsageError
from sos_tf.core.files import walk_photos
from sos_tf.model import Model
from sos_tf.search import queries
from sos_tf.search.index_models import check_model
from sos_tf.search.store import Store


def add_tag(
    store: Store, word: str, examples: Path, model: Model, on_error: Callable[[str], None]
) -> int:
    """Makes the photos in `examples` the examples of `word`. Returns how many there are."""
    tag = queries.normalized(word)
    if not tag or queries.split_count(tag)[1] != tag:
        raise UsageError(f"{word!r} cannot be a tag: it must be a word that is not a number.")
    check_model(store, model)
    embeddings = []
    for found in model.predict_many(walk_photos(examples) if examples.is_dir() else [examples]):
        if found.error:
            on_error(str(found.error))
        else:
            embeddings.append(found.outputs["embedding"])
    if not embeddings:
        raise DataError(f"{examples} holds no readable photos.")
    with store.transaction():
        store.replace_examples(tag, embeddings)
    return len(embeddings)
