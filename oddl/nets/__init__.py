"""The networks that methods share."""

from oddl.nets.classifier import Classifier, evaluating
from oddl.nets.mlp import MLP, Dense
from oddl.nets.resnet import ResNet18
from oddl.nets.vae import VAE

__all__ = ["MLP", "VAE", "Classifier", "Dense", "ResNet18", "evaluating"]
