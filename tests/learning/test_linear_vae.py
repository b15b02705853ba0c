import pytest
import torch

from oddl.learning.nets.linear_vae import LinearVAE, Moments

SHAPE, WEIGHT = (1, 3, 3), 50


def images(count=400):
    random = torch.Generator().manual_seed(0)
    return (torch.rand(count, 4, generator=random) @ torch.rand(4, 9, generator=random) / 2).view(
        -1, *SHAPE
    )


def solved(x, latent):
    vae, moments = LinearVAE(SHAPE, latent, None, WEIGHT), Moments()
    for part in x.split(150):
        moments.add(vae.modelled(part))
    vae.maximise_elbo(*moments.mean_and_covariance())
    return vae


@pytest.mark.parametrize("latent", [1, 4, 20])
def test_no_gradient_step_could_raise_the_elbo(latent):
    vae = solved(images(), latent)
    gradients = torch.autograd.grad(vae.elbo(images()).mean(), list(vae.parameters()))
    assert max(float(gradient.abs().max()) for gradient in gradients) < 1e-3


@torch.no_grad()
def test_the_elbo_is_the_log_density_of_probabilistic_pca_and_the_mean_of_draws():
    x = images()
    vae, values = solved(x, 20), x.flatten(1)
    variances, axes = torch.linalg.eigh(values.T.cov(correction=0))
    covariance = axes * variances.clamp(min=1 / (2 * WEIGHT)) @ axes.T
    density = torch.distributions.MultivariateNormal(values.mean(dim=0), covariance)
    left_out = 9 / 2 * torch.tensor(WEIGHT / torch.pi).log()
    assert torch.allclose(vae.elbo(x) + left_out, density.log_prob(values), atol=1e-3)
    drawn = vae.elbo(x.repeat(20, 1, 1, 1), vae.noise(8000, torch.Generator().manual_seed(0)))
    assert float(drawn.mean()) == pytest.approx(float(vae.elbo(x).mean()), abs=0.05)


def test_earlier_images_fade():
    moments = Moments()
    moments.add(torch.zeros(10, 2))
    moments.add(torch.ones(10, 2), decay=0.25)
    assert moments.mean_and_covariance()[0].tolist() == pytest.approx([0.8, 0.8])
