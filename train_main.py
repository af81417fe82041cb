"""Trains a model: python train_main.py --flagfile=configs/quick.flags --dataset=FOLDER"""

import sys

from sos_tf.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
