import subprocess
import sys

# Prints the loss scale and whether the weights moved, after a step in which the second of two
# replicas overflows, and after one in which neither does.
SCRIPT = """import numpy as np, tensorflow as tf
halves = [tf.config.LogicalDeviceConfiguration()] * 2
tf.config.set_logical_device_configuration(tf.config.list_physical_devices("CPU")[0], halves)
from sos_tf.models.networks import Architecture
from sos_tf.training.hardware import Hardware
from sos_tf.training.recipe import Recipe
from sos_tf.training.step import Stepper
from sos_tf.training.tasks import task_of

strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
hardware = Hardware(strategy, "mixed_float16", xla=False, has_gpu=False)
with hardware.scope():
    network = Architecture.of("inception_v1", "tiny", 32).build()
recipe = Recipe(batch_size=2, learning_rate=1.0)
stepper = Stepper(network, recipe, task_of(recipe), hardware)
weights = network.trainable_variables
stepper.gradients = lambda batch, *_: ([tf.fill(w.shape, batch[0]) for w in weights], {})
batches = tf.data.Dataset.from_tensor_slices([1.0, np.inf, 1.0, 1.0]).batch(2)
batches = iter(strategy.experimental_distribute_dataset(batches))
scale = stepper.state["loss_scale/dynamic_scale"]
for step in range(2):
    before = weights[0].numpy()
    stepper(step, batches)
    assert all(np.isfinite(weight.numpy()).all() for weight in weights)
    print(int(scale.numpy()), (weights[0].numpy() != before).any())"""


def test_an_overflow_on_any_replica_skips_the_step_on_all():
    result = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert result.stdout.split() == ["16384", "False", "16384", "True"], result.stderr
