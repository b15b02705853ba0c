"""The networks that methods share."""

from oddl.learning.nets.classifier import Classifier, evaluating
from oddl.learning.nets.mlp import MLP, Dense
from oddl.learning.nets.resnet import ResNet18
from oddl.learning.nets.vae import VAE

__all__ = ["MLP", "VAE", "Classifier", "Dense", "ResNet18", "evaluating"]
