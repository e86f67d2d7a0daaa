"""How close a restored image is to its target. Images are HWC, with values from 0 to 255."""

import math

import cv2
import numpy as np

MAX_PSNR_DB = 60.0
"""Equal images would score infinity, which would swamp a mean and is not valid JSON."""
WINDOW_PX, WINDOW_SIGMA = 11, 1.5
LUMA_BORDER_PX = 4
STRIP_PX = 64
"""Rows of windows scored at a time, so that the planes in between stay in the processor's cache."""


def luma(image: np.ndarray) -> np.ndarray:
    """What super-resolution papers score: BT.601 Y of an RGB image, in 16..235, less a border."""
    inner = image[LUMA_BORDER_PX:-LUMA_BORDER_PX, LUMA_BORDER_PX:-LUMA_BORDER_PX]
    return 16 + inner @ np.array([[65.481], [128.553], [24.966]]) / 255


def psnr(restored: np.ndarray, target: np.ndarray) -> float:
    """In dB, up to `MAX_PSNR_DB`."""
    error = cv2.norm(restored, target, cv2.NORM_L2SQR) / target.size
    return min(10 * math.log10(255**2 / error), MAX_PSNR_DB) if error else MAX_PSNR_DB


def ssim(restored: np.ndarray, target: np.ndarray) -> float:
    """Wang et al., 2004: the mean over channels and over every Gaussian window that fits inside."""
    strips = (
        np.s_[top : top + STRIP_PX + WINDOW_PX - 1] for top in range(0, len(target) - WINDOW_PX + 1, STRIP_PX)
    )
    total = sum(sum(cv2.sumElems(similarities(restored[rows], target[rows]))) for rows in strips)
    return total / target[WINDOW_PX - 1 :, WINDOW_PX - 1 :].size


def similarities(restored: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Each window's SSIM, from the sum s and the difference d of the images, which takes fewer passes.

    Both its factors have the form (S + 2c - D) / (S + 2c + D): for squared means, and for variances.
    """
    edge = WINDOW_PX // 2

    def local_mean(values: np.ndarray) -> np.ndarray:
        return cv2.GaussianBlur(values, (WINDOW_PX, WINDOW_PX), WINDOW_SIGMA)[edge:-edge]

    a, b = restored.astype(np.float32), target.astype(np.float32)
    # Centred, so that float32 keeps the small variance of a bright, flat area.
    s, d = a + b - 256, a - b
    mean_s, square_d = local_mean(s), local_mean(d) ** 2
    variance_s, variance_d = local_mean(s * s) - mean_s**2, local_mean(d * d) - square_d
    square_s = (mean_s + 256) ** 2
    square_s += 2 * (0.01 * 255) ** 2
    variance_s += 2 * (0.03 * 255) ** 2
    above, below = square_s - square_d, square_s + square_d
    above *= variance_s - variance_d
    below *= variance_s + variance_d
    return (above / below)[:, edge:-edge]
