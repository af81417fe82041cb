"""SigLIP (Zhai et al., 2023), which puts photos and text in one space, run on LiteRT."""
