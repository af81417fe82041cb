"""Exports a model: python export/export_main.py --model=runs/quick --output_dir=exports/sos"""

import sys

from sos_tf.cli import main

if __name__ == "__main__":
    sys.exit(main(["export", *sys.argv[1:]]))
