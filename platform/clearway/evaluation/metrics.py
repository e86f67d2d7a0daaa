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
    # Fresh arrays for each step would spend three times as long in page faults as in arithmetic.
    planes, total = np.empty((6, STRIP_PX + WINDOW_PX - 1, *target.shape[1:]), np.float32), 0.0
    for top in range(0, len(target) - WINDOW_PX + 1, STRIP_PX):
        a, b = (image[top : top + planes.shape[1]] for image in (restored, target))
        total += sum(cv2.sumElems(similarities(a, b, planes[:, : len(a)])))
    return total / target[WINDOW_PX - 1 :, WINDOW_PX - 1 :].size


def similarities(a: np.ndarray, b: np.ndarray, planes: np.ndarray) -> np.ndarray:
    """Each window's SSIM, from the sum s and the difference d of the images, which takes fewer passes.

    Both its factors have the form (S + 2c - D) / (S + 2c + D): for squared means, and for variances.
    `planes` are six arrays to work in.
    """
    s, d, mean_s, mean_d, variance_s, variance_d = planes
    np.add(a, b, s, dtype=np.float32)
    np.subtract(a, b, d, dtype=np.float32)
    s -= 256  # centred, so that float32 keeps the small variance of a bright, flat area
    for values, mean, variance in ((s, mean_s, variance_s), (d, mean_d, variance_d)):
        cv2.GaussianBlur(values, (WINDOW_PX, WINDOW_PX), WINDOW_SIGMA, mean)
        cv2.GaussianBlur(np.square(values, values), (WINDOW_PX, WINDOW_PX), WINDOW_SIGMA, variance)
        variance -= np.square(mean, values)
    mean_s += 256
    square_s, square_d = np.square(mean_s, s), np.square(mean_d, d)
    square_s += 2 * (0.01 * 255) ** 2
    variance_s += 2 * (0.03 * 255) ** 2
    above, below = np.subtract(square_s, square_d, mean_s), np.add(square_s, square_d, mean_d)
    above *= np.subtract(variance_s, variance_d, s)
    below *= np.add(variance_s, variance_d, d)
    inside = slice(WINDOW_PX // 2, -(WINDOW_PX // 2))
    return np.divide(above, below, above)[inside, inside]
