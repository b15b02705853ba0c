"""The networks that methods share."""

from oddl.learning.kernels.convolution import Convolution, Doubling
from oddl.learning.nets.classifier import Classifier
from oddl.learning.nets.mlp import MLP, Dense
from oddl.learning.nets.modes import evaluating
from oddl.learning.nets.resnet import ResNet18
from oddl.learning.nets.vae import VAE

__all__ = ["MLP", "VAE", "Classifier", "Convolution", "Dense", "Doubling", "ResNet18", "evaluating"]
