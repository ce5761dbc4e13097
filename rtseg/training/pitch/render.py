"""Draws a batch of scenes on the training device. Colours run from 0 to 1."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from rtseg.camera import pitch
from rtseg.training.pitch.ground import Ground, per_scene, transform
from rtseg.training.pitch.material import Scenery
from rtseg.training.pitch.scenes import HALF_HEIGHT, NO_PICTURE, PEOPLE


def _stored(pictures: list[np.ndarray], device: torch.device) -> Tensor:
    return torch.from_numpy(np.stack(pictures)).to(device).permute(0, 3, 1, 2)


def _sample(textures: Tensor, x: Tensor, y: Tensor, padding: str = "reflection") -> Tensor:
    grid = torch.stack([x[:, 0], y[:, 0]], -1)
    return functional.grid_sample(textures, grid, padding_mode=padding, align_corners=False)


def _line(metres: Tensor, metres_per_pixel: Tensor, width_m: Tensor | float) -> Tensor:
    """The share of each pixel that a line covers."""
    edge = ((width_m / 2 - metres.abs()) / metres_per_pixel + 0.6) / 1.2
    return torch.minimum(edge, width_m / 1.2 / metres_per_pixel).clamp(0, 1)


def picture_points(size: tuple[int, int], stride: int, device: torch.device) -> Tensor:
    """(1, 2, rows, columns): each cell's centre in picture coordinates."""
    x, y = ((torch.arange(stride / 2, side, stride, device=device) - side / 2) * (2 / size[0]) for side in size)
    return torch.stack(torch.meshgrid(x, y, indexing="xy"))[None]


class Renderer:
    def __init__(self, pictures: list[np.ndarray], scenery: Scenery, size: tuple[int, int], device: torch.device):
        self._pictures = _stored(pictures + scenery.close_ups, device)
        self._stands, self._people = _stored(scenery.stands, device), _stored(scenery.people, device)
        self._points, self._pixel = picture_points(size, 1, device), 2 / size[0]
        self._device, self._count = device, 0
        greens = [np.median(picture[len(picture) // 2 :: 8, ::8], (0, 1)) for picture in pictures + scenery.close_ups]
        self._greens = torch.tensor(np.array(greens) / 255, dtype=torch.float32, device=device)
        self._labelled = len(pictures)

    def _uniform(self, low: float, high: float, channels: int = 1) -> Tensor:
        return torch.empty(self._count, channels, 1, 1, device=self._device).uniform_(low, high)

    def _chance(self, share: float, channels: int = 1) -> Tensor:
        return self._uniform(0, 1, channels) < share

    def _some(self, store: Tensor, each: int = 1) -> Tensor:
        return store[torch.randint(len(store), (self._count * each,), device=self._device)] / 255

    def _recoloured(self, colours: Tensor, is_chosen: Tensor | bool = True) -> Tensor:
        turned = torch.where(self._chance(0.5), colours.roll(1, 1), colours.flip(1))
        return torch.where(self._chance(0.5) & is_chosen, turned, colours)

    def _noise(self, places: Tensor, cell_m: Tensor | float, channels: int = 1) -> Tensor:
        cells = torch.randn(self._count, channels, 64, 64, device=self._device)
        return _sample(cells, *(places / (32 * cell_m)).split(1, 1))

    def _grass(self, ground: Ground, picture: Tensor) -> Tensor:
        is_rendered = per_scene(picture == NO_PICTURE)
        any_picture = torch.randint_like(picture, self._labelled)
        green = per_scene(self._greens[torch.where(picture == NO_PICTURE, any_picture, picture)])
        green = green * (1 + is_rendered * self._uniform(-0.15, 0.15, 3))
        # Groundsmen often mow in step with the markings, but the network must not count on it.
        in_step = self._chance(0.5)
        band_m = torch.where(in_step, 5.5, self._uniform(2.5, 9, 2))
        phase = (ground.places + torch.where(in_step, 0, self._uniform(0, 20, 2))) * (np.pi / band_m)
        bands = (phase.sin() * band_m / (2.5 * ground.metres_per_pixel)).clamp(-1, 1)
        contrast = (
            self._uniform(-0.13, 0.13, 2)
            * self._uniform(0.3, 1)
            * torch.cat([self._chance(0.85), self._chance(0.35)], 1)
        )
        light = 1 + (bands * contrast).sum(1, keepdim=True)
        broad, fine = self._noise(ground.places, self._uniform(4, 25), 2), self._noise(ground.places, 0.7)
        light = light + broad[:, :1] * self._uniform(0, 0.07) + fine * self._uniform(0, 0.2) ** 2 * 1.5
        wear = (broad[:, 1:] + 0.4 * fine - 0.6).clamp(0, 1) * self._chance(0.3) * self._uniform(0, 0.7)
        soil = green[:, 1:2] * torch.cat([self._uniform(1, 1.3), self._uniform(0.95, 1.1), self._uniform(0.5, 0.8)], 1)
        grass = torch.lerp(green, soil, wear) * light
        # Beyond the lines lies more grass, and then often a track or matting.
        apron = torch.where(self._chance(0.5), self._uniform(0.1, 0.6, 3), green * self._uniform(0.6, 1.3, 3))
        return torch.where(ground.within(self._uniform(1.2, 5) + 99 * self._chance(0.5)), grass, apron)

    def _paint(self, image: Tensor, ground: Ground) -> Tensor:
        width_m = self._uniform(0.1, 0.24)
        cover = torch.zeros_like(ground.depth)
        for metres, right, down, is_painted in ground.markings():
            cover = torch.maximum(cover, _line(metres, torch.hypot(right, down) + 1e-4, width_m) * is_painted)
        x, y = ground.folded.split(1, 1)
        spot_m = torch.hypot(torch.minimum(x, (ground.half_size[:, :1] - pitch.PENALTY_SPOT_M - x).abs()), y)
        cover = torch.maximum(cover, (0.25 - spot_m).clamp(0, 0.1) * 7)
        strength = self._uniform(0.45, 1.25) * (1 + self._noise(ground.places, 5) * self._uniform(0, 0.35))
        image = torch.lerp(image, self._uniform(0.8, 1).expand_as(image), (cover * strength).clamp(0, 1))
        # Other lines: those of other games on a shared pitch, and the technical areas'.
        spacing = self._uniform(14, 45, 2)
        others = _line((ground.places + self._uniform(0, 45, 2)) % spacing - spacing / 2, ground.metres_per_pixel, 0.1)
        others = others.amax(1, keepdim=True) * self._chance(0.08)
        technical = _line(y - ground.half_size[:, 1:] - self._uniform(1, 3), ground.metres_per_pixel[:, 1:], 0.1)
        technical = technical * ((x - self._uniform(8, 16)).abs() < 5) * self._chance(0.5)
        colour = self._uniform(0, 1, 3) * torch.where(self._chance(0.5, 3), 1.0, 0.3)
        return torch.lerp(torch.lerp(image, colour.expand_as(image), others), torch.ones_like(image), technical * 0.7)

    def _stadium(self, image: Tensor, ground: Ground, margin: Tensor) -> Tensor:
        """Upright walls of boards and stands beyond the pitch; before it, the same laid flat."""
        flat_rays = ground.rays[:, :2]
        flat_rays = torch.where(flat_rays.abs() < 1e-5, 1e-5, flat_rays)
        reach = (flat_rays.sign() * (ground.half_size + margin) - ground.position[:, :2]) / flat_rays
        depth = torch.minimum(reach.amin(1, keepdim=True).clamp_min(1), ground.depth)
        hit = torch.addcmul(ground.position, depth, ground.rays)
        beyond = (hit[:, :2].abs() - ground.half_size - margin).amax(1, keepdim=True).clamp_min(0)
        # Greatly enlarged, a stand passes for sky, trees or a roof.
        span_m = self._uniform(25, 70) * torch.where(self._chance(0.12), 12, 1)
        across = (hit[:, :1] + hit[:, 1:2] * self._uniform(0.4, 1)) * 2 / span_m + self._uniform(-1, 1)
        up = (beyond - hit[:, 2:]) * self._uniform(7, 12) / span_m
        up = torch.where(up < 2, up, 2 - ((up - 0.8) % 2.4 - 1.2).abs())  # only the upper tiers repeat
        stands = self._recoloured(self._some(self._stands)) * self._uniform(0.5, 1.3) * self._uniform(0.85, 1.15, 3)
        return torch.where(ground.within(margin), image, _sample(stands, across, 1 - up))

    def _goals(self, image: Tensor, ground: Ground) -> Tensor:
        ahead = ground.rays[:, :1]
        ahead = torch.where(ahead.abs() < 1e-3, 1e-3, ahead)
        ends = torch.cat([-ground.half_size[:, :1], ground.half_size[:, :1]], 1)

        def crossing(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            depth = (x - ground.position[:, :1]) / ahead
            y = torch.addcmul(ground.position[:, 1:2], depth, ground.rays[:, 1:2]).abs()
            return y - pitch.GOAL_HALF_WIDTH_M, -torch.addcmul(ground.position[:, 2:], depth, ground.rays[:, 2:]), depth

        y, height, depth = crossing(ends)
        pixel_m = (ground.metres_per_pixel.amin(1, keepdim=True) / ground.depth * depth).clamp_min(1e-3)
        slant = torch.hypot(ahead, ground.rays[:, 1:2]) / ahead.abs()
        posts = _line(y / slant, pixel_m, 0.14) * (height > 0) * (height < pitch.GOAL_HEIGHT_M)
        frame = torch.maximum(posts, _line(height - pitch.GOAL_HEIGHT_M, pixel_m, 0.14) * (y < 0)) * (depth > 0)
        net = torch.zeros_like(frame)
        for behind_m in (0.7, 1.4, 2.1):
            y, height, depth = crossing(ends + behind_m * ends.sign())
            net += (y < 0) & ((height - 1.1).abs() < 1.1) & (depth > 0)
        cover = torch.maximum(frame, net * self._uniform(0.02, 0.16)).amax(1, keepdim=True)
        return torch.lerp(image, self._uniform(0.75, 1).expand_as(image), cover)

    def _add_people(self, image: Tensor, people: Tensor) -> Tensor:
        feet_x, feet_y, heights = people.unbind(2)
        x, y = self._points[0, 0, 0], self._points[0, 1, :, 0]
        in_columns = (x - feet_x[..., None]).abs() < 0.22 * heights[..., None]
        in_rows = (y - (feet_y - heights / 2)[..., None]).abs() < heights[..., None] / 2
        # Each box adds its own bit, so the highest bit at a pixel names the nearest person there.
        bits = torch.exp2(torch.arange(PEOPLE, device=self._device))[:, None]
        covering = ((in_rows * bits).transpose(1, 2) @ in_columns.float())[:, None]
        nearest = (covering + 0.5).log2().clamp(0, PEOPLE - 1).long()
        feet_x, feet_y, heights = (v.gather(1, nearest.flatten(1)).view_as(nearest) for v in people.unbind(2))
        across = (nearest + 0.5 + (self._points[:, :1] - feet_x) / (0.44 * heights)) * (2 / PEOPLE) - 1
        cutouts = self._some(self._people, PEOPLE).unflatten(0, (self._count, PEOPLE)).permute(0, 2, 3, 1, 4).flatten(3)
        drawn = _sample(cutouts, across, 1 + 2 * (self._points[:, 1:] - feet_y) / heights, "zeros")
        return torch.lerp(
            image, self._recoloured(drawn[:, :3]) * self._uniform(0.5, 1.2), drawn[:, 3:] * (covering > 0)
        )

    def _shade(self, image: Tensor, ground: Ground) -> Tensor:
        """A roof's shadow: a straight or wandering edge, sometimes with the bars of its girders."""
        angle = self._uniform(0, 2 * np.pi)
        middle = ground.places[:, :, ground.places.shape[2] * 2 // 3, ground.places.shape[3] // 2, None, None]
        x, y = (ground.places - middle).split(1, 1)
        edge = x * angle.cos() + y * angle.sin() + self._uniform(-12, 12)
        edge = edge + self._noise(ground.places, self._uniform(3, 40)) * self._uniform(0, 2.5) ** 2
        edge = edge + ((x * angle.sin() - y * angle.cos()) * self._uniform(0.3, 2)).sin() * 4 * self._chance(0.2)
        shadow = (edge / (ground.metres_per_pixel.mean(1, keepdim=True) * self._uniform(1, 4))).sigmoid()
        shaded, sunlit = self._uniform(0.25, 0.85) * self._uniform(0.85, 1.15, 3), self._uniform(1, 1.7)
        return image * torch.where(self._chance(0.3), torch.lerp(sunlit.expand_as(shaded), shaded, shadow), 1)

    def _graphics(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """Also gives what they hide."""
        x, y = self._points[:, :1, :1], self._points[:, 1:, :, :1]
        half_width, half_height = self._uniform(0.05, 0.8, 3) ** 2 + 0.04, self._uniform(0.015, 0.08, 3)
        in_columns = ((x - self._uniform(-0.9, 0.9, 3)).abs() < half_width) & self._chance(0.3, 3)
        in_rows = (y - self._uniform(-1, 1, 3).mul(1.5).tanh() * HALF_HEIGHT).abs() < half_height
        boxes = (in_columns & in_rows).any(1, keepdim=True)
        boards = functional.interpolate(self._some(self._stands)[:, :, -32:, :256], image.shape[2:])
        boards = torch.where(self._chance(0.5), boards, self._uniform(0, 1) * self._uniform(0.6, 1, 3))
        image = torch.lerp(image, boards, boxes * self._uniform(0.6, 1.5).clamp_max(1))
        # A picture of another shape is padded to the network's.
        bars = (x.abs() > self._uniform(0.3, 1)) & self._chance(0.07)
        bars = bars | (y.abs() > self._uniform(0.55, 1) * HALF_HEIGHT) & self._chance(0.07)
        return image * ~bars, boxes | bars

    def _film(self, image: Tensor) -> Tensor:
        """What a lens, a camera's settings and a broadcast do to the light."""
        glare = torch.randn(self._count, 2, 3, 4, device=self._device) * self._uniform(0, 0.4, 2) ** 2
        glare = functional.interpolate(glare, image.shape[2:], mode="bilinear")
        grey = image.mean(1, keepdim=True)
        image = torch.lerp(grey, image, self._uniform(0.45, 1.35))
        image = torch.lerp(image, image.roll(1, 1), self._uniform(-0.15, 0.2))
        image = image * (self._uniform(0.7, 1.3) * self._uniform(0.9, 1.1, 3)) * (1 + glare[:, :1])
        image = (image + glare[:, 1:].clamp_min(0)).clamp(1e-3, 1) ** self._uniform(-0.35, 0.35).exp()
        soft = functional.avg_pool2d(image, 3, 1, 1, count_include_pad=False)
        panned = functional.avg_pool2d(image, (1, 5), 1, (0, 2), count_include_pad=False)
        image = torch.lerp(image, torch.where(self._chance(0.15), panned, soft), self._uniform(-0.6, 1))
        return image + torch.randn_like(grey) * self._uniform(0, 0.17) ** 2

    def bent(self, points: Tensor) -> Tensor:
        """Through the lenses of the batch last drawn."""
        return points * (1 + self._bend * points.square().sum(1, keepdim=True))

    def draw(self, scenes: dict[str, Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        """(batch, height, width, 3) RGB bytes, and masks of the pixels that are real and that graphics hide."""
        picture = scenes["picture"]
        self._count = len(picture)
        self._bend = self._uniform(-0.02, 0.1) * self._chance(0.2)
        points = self.bent(self._points)
        ground, margin = Ground(scenes, points, self._pixel), self._uniform(2.5, 7, 2) + 9 * self._chance(0.12)
        image = self._paint(self._grass(ground, picture), ground)
        image = self._goals(self._stadium(image, ground, margin), ground)

        source = transform(scenes["to_picture"], points)
        x, y = source[:, :1] / source[:, 2:], source[:, 1:2] / source[:, 2:] / HALF_HEIGHT
        # Half the real frames get other stands, so that the network cannot learn each stadium by heart.
        is_real = (torch.maximum(x.abs(), y.abs()) < 1) & (ground.within(margin + 3) | self._chance(0.5))
        is_close_up = per_scene(picture >= self._labelled)
        is_real = (is_real | is_close_up) & per_scene(picture != NO_PICTURE)
        real = _sample(self._pictures[picture.clamp_min(0)] / 255, x, y)
        image = torch.where(is_real, self._recoloured(real, is_close_up), image)

        image, is_hidden = self._graphics(self._film(self._shade(self._add_people(image, scenes["people"]), ground)))
        frames = (image.clamp(0, 1) * 255).round().to(torch.uint8).permute(0, 2, 3, 1).contiguous()
        return frames, is_real, is_hidden
