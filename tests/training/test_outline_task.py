import numpy as np
import pytest
from PIL import Image, ImageDraw

from sos_tf.core.prompts import BOTTOM_RIGHT, DROP, KEEP, SIDE, TOP_LEFT
from sos_tf.data.outline import graphics, prompting
from sos_tf.data.outline.scenes import Scene, Scenes
from sos_tf.training.recipe import Recipe
from sos_tf.training.tasks import task_of
from tests.support import COFFEE


def disc():
    photo = Image.open(COFFEE).convert("RGB").resize((200, 150))
    mask = Image.new("L", photo.size)
    ImageDraw.Draw(mask).circle((100, 75), 45, fill=255)
    return Scene(photo, [mask])


SCENES = Scenes([disc], [disc], [], [lambda photo: np.float32(photo.convert("L")) / 255])


@pytest.mark.parametrize("seed", range(8))
def test_every_prompt_agrees_with_the_mask_that_it_asks_for(seed):
    scene = SCENES(seed)
    for view in range(3):
        example = prompting.prompted(scene, 10 * seed + view)
        truth, points = example["truth"], example["points"]
        assert (truth <= scene["alpha"]).all()
        for x, y, label in points[np.isin(points[:, 2], (KEEP, DROP))]:
            row, column = int(y * SIDE) // 2 * 2, int(x * SIDE) // 2 * 2
            assert (truth[row : row + 2, column : column + 2].mean() > 127) == (label == KEEP)
        if example["kind"] == prompting.BOXING:
            assert points[:2, 2].tolist() == [TOP_LEFT, BOTTOM_RIGHT]
            assert not example["prior"].any()


@pytest.mark.parametrize("draw", [draw for draw, *_ in graphics.KINDS])
def test_a_drawn_thing_follows_from_its_seed_and_can_be_seen(draw):
    sources = lambda: disc().photo, lambda: disc().photo.convert("RGBA")
    first, again = (draw(np.random.default_rng(1), *sources) for _ in range(2))
    assert (first.mode, first.tobytes()) == ("RGBA", again.tobytes())
    assert first.getchannel("A").getextrema()[1] > 127


def test_a_wrong_edge_costs_little_where_the_truth_is_only_a_polygon():
    truth = np.zeros((3, SIDE, SIDE), np.uint8)
    truth[:, 100:302, 100:302] = 255
    logits = np.where(truth, np.float32(9), np.float32(-9))
    logits[1:] = np.roll(logits[1:], 2, axis=2)
    outputs = {"logits": logits, "quality": np.ones(3, np.float32)}
    batch = {"truth": truth, "exact": np.array([True, True, False])}
    right, exact, polygon = task_of(Recipe(model="outline")).losses(outputs, batch)["cross_entropy"]
    assert 10 * right < polygon < exact / 3
