import dataclasses

import numpy as np
import pytest
from PIL import Image, ImageDraw

from sos_tf.data.matting import strands
from sos_tf.data.matting.examples import BASE, REFINER, Examples, Labelled
from sos_tf.data.matting.patches import Patch, coarsened, flawed


def disc(size=(300, 200)):
    mask = Image.new("L", size)
    ImageDraw.Draw(mask).circle((size[0] / 2, size[1] / 2), min(size) / 3, fill=255)
    return Labelled(Image.merge("RGB", [mask] * 3), mask, mask.resize((224, 224)))


@pytest.mark.parametrize("level", [BASE, REFINER])
@pytest.mark.parametrize("size", [(300, 200), (400, 9), (1, 1)])
def test_an_example_has_a_fixed_shape_and_follows_from_its_seed(level, size):
    art = Image.merge("RGBA", [disc().mask] * 4)
    make = Examples(level, [lambda: disc(size)], [lambda: art])
    side = level.side - 2 * level.margin
    for seed in range(12):
        example = make(seed)
        shapes = {name: (x.shape, x.dtype) for name, x in example.items()}
        assert shapes == {"image": ((side, side, 4), np.uint8), "alpha": ((side, side), np.uint8)}
    np.testing.assert_equal(make(11), example)


PLAIN = dataclasses.replace(BASE, real_share=1, lined_share=0, noisy_share=0)


def test_lines_in_a_real_example_pass_behind_its_subject():
    make = Examples(dataclasses.replace(PLAIN, lined_share=1), [disc])
    spreads = [
        [np.ptp(x["image"][x["alpha"] == level, 0]) for level in (255, 0)]
        for x in map(make, range(10))
    ]
    on_subject, behind = np.median(spreads, axis=0)
    assert on_subject < 10 < behind


def test_a_real_example_keeps_photo_map_and_mask_aligned():
    make = Examples(PLAIN, [disc])
    for example in map(make, range(10)):
        truth, grey = example["alpha"] > 127, example["image"][..., :3].mean(axis=-1)
        assert 0 < truth.mean() < 1
        assert np.mean((example["image"][..., 3] > 127) != truth) < 0.01
        assert np.mean((grey > (grey.min() + grey.max()) / 2) != truth) < 0.01


def test_a_window_shows_the_same_place_in_a_resized_copy():
    mask = disc().mask
    for seed in range(10):
        patch = Patch.on_edge(mask, 2.5, 64, np.random.default_rng(seed))
        copy = patch.of(mask.resize((600, 600)), mask.size)
        assert np.abs(patch.of(mask) - copy).mean() < 2


@pytest.mark.parametrize("coat", [strands.FUR, strands.HAIR, strands.CURLS, strands.WIRES])
def test_strands_leave_the_shape_in_its_own_colour(coat):
    alpha = np.float32(disc((100, 100)).mask) / 255
    red = np.full((100, 100, 3), (200, 0, 0), np.float32)
    colours, cover = strands.strands(alpha, red, coat, 1, np.random.default_rng(1))
    assert 0 <= cover.min() < cover.max() <= 1
    assert (outside := (cover > 0.05) & (alpha == 0)).any()
    assert (colours[outside, 0] > colours[outside, 1] + 50).all()


def test_a_coarse_alpha_is_wrong_only_near_the_edge():
    alpha = np.float32(disc((120, 120)).mask) / 255
    for seed in range(10):
        errors = np.abs(coarsened(alpha, 3, np.random.default_rng(seed)) - alpha)
        assert errors.max() > 0.3
        assert max(errors[55:65, 55:65].max(), errors[:8, :8].max()) < 0.02


def test_flaws_are_specks_and_pinholes_in_the_coarse_alpha_alone():
    image = np.full((80, 80, 4), 90, np.uint8)
    image[..., 3] = 255 * (np.arange(80) < 40)
    results = np.array([flawed(image, np.random.default_rng(seed)) for seed in range(60)])
    flipped = (results[..., 3] > 127) != (image[..., 3] > 127)
    assert (results[..., :3] == 90).all()
    assert flipped[..., :40].any()
    assert flipped[..., 40:].any()
    assert 0.3 < flipped.any(axis=(1, 2)).mean() < 0.7
    assert flipped.mean() < 0.03
