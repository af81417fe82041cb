"""The served outline model, which runs the Keras weights, against Python's int8 file."""

import functools

import numpy as np
import tensorflow as tf
from PIL import Image

import sos_tf
from sos_tf.core.locations import OUTLINE
from sos_tf.core.prompts import SIDE
from sos_tf.exporting.cutout.outline import redrawn
from sos_tf.exporting.restoring import owners
from sos_tf.models.saved import load_network
from sos_tf.selecting.outline import Outliner
from tests.support import JAGUARS


def test_the_graph_redraws_a_close_up_as_python_does(glance):
    found = glance.predict(JAGUARS)
    photo = Image.new("RGB", (2 * found.width, 2 * found.height), "grey")
    photo.paste(found.photo.rgb(), (found.width * 3 // 4, found.height // 4))
    p = sos_tf.load("glance").predict(photo)
    quick = p.selection
    expected = Outliner(p.photo, 2).redrawn(quick)
    assert (len(quick.objects), min(expected.subject.shape) > SIDE) == (2, True)

    given = {"subject": quick.subject, "claims": quick.claims, "boxes": quick.objects.boxes}
    given = {k: tf.constant(x) for k, x in (given | {"box_scores": quick.objects.scores}).items()}
    traced = tf.function(functools.partial(redrawn, load_network(OUTLINE)), autograph=False)
    served = traced(given, tf.constant(np.asarray(photo)))
    mask, wanted = served["subject"].numpy() > 0.5, expected.subject > 0.5
    assert (mask & wanted).sum() > 0.97 * (mask | wanted).sum()
    assert abs(served["quality"] - expected.quality) < 0.03
    same = owners(served["claims"], tf.shape(mask)).numpy() == expected.owners(mask.shape[::-1])
    assert same[wanted].mean() > 0.97
