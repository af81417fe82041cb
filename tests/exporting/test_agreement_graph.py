import dataclasses

import numpy as np
import tensorflow as tf

from sos_tf.exporting.signatures import answers
from sos_tf.selecting.agreement import agreed_photo
from tests.scenes import Discs, random_outputs


def test_an_export_settles_each_photo_of_a_batch_as_python_does():
    photos = list(map(random_outputs, range(30)))
    batch = {name: tf.stack([x[name] for x in photos]) for name in photos[0]}
    found = answers(lambda images: batch, dataclasses.replace(Discs.info, agreed=True), tf.zeros(1))
    for number, outputs in enumerate(photos):
        for name, expected in agreed_photo(outputs).items():
            np.testing.assert_allclose(found[name][number], expected, atol=1e-5)
    boxes = np.count_nonzero(found["box_scores"], axis=1)
    np.testing.assert_array_equal(np.minimum(boxes, 4), found["count"])
