import torch
from oddl.baselines.augment import AugmentationSettings, augment
from torch.nn.functional import cross_entropy, pad

from tests.baselines.small import assert_same_net, batch, feed, learner, stepped


def augmented(image, copies=200, **settings):
    x = image.expand(copies, *image.shape)
    return augment(x, AugmentationSettings(**settings), torch.Generator().manual_seed(0))


def distinct(images):
    return {tuple(image.flatten().tolist()) for image in images}


def test_crops_and_flips_are_exactly_those_of_a_padded_image():
    image = torch.arange(1.0, 49).view(2, 4, 6)
    padded = pad(image, (1, 1, 1, 1))
    crops = [padded[:, top : top + 4, left : left + 6] for top in range(3) for left in range(3)]
    assert distinct(augmented(image, crop_padding=1)) == distinct(crops)
    assert distinct(augmented(image, flip=True)) == distinct([image, image.flip(2)])


def test_padding_cannot_push_a_small_image_out_of_view():
    assert augmented(torch.ones(1, 4, 4), crop_padding=4).sum(dim=(1, 2, 3)).min() == 9


def test_rotation_keeps_distances_in_an_oblong_image():
    image = torch.zeros(1, 21, 41)
    image[0, 9:12, 27:30] = 1  # eight pixels right of the centre
    rotated = augmented(image, rotation=90)[:, 0]
    offsets = torch.stack([one.nonzero().float().mean(dim=0) for one in rotated])
    offsets -= torch.tensor([10, 20])
    assert (offsets.norm(dim=1) - 8).abs().max() < 0.6
    assert offsets[:, 0].min() < -7 and offsets[:, 0].max() > 7


def test_replays_originals_and_copies_but_stores_originals():
    er_a = feed(learner("er-a"), [0, 1, 1])
    stored_x, stored_y = er_a.memory.x.clone(), er_a.memory.y.clone()
    x, y = batch([2, 3])
    random = torch.Generator().set_state(er_a.random.get_state())
    both = torch.cat([stored_x, augment(stored_x, er_a.settings, random)])
    assert not torch.equal(both[:3], both[3:])
    expected = stepped(
        er_a.net,
        lambda net: cross_entropy(net(x), y) + cross_entropy(net(both), stored_y.repeat(2)),
    )
    er_a.step(x, y, stored_x, stored_y)
    assert_same_net(er_a.net, expected)
    er_a.learn(x, y)
    assert torch.equal(er_a.memory.x, torch.cat([stored_x, x]))
