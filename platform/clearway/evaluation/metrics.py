"""How close a restored image is to its target. Images are HWC, with values from 0 to 255."""

import math

import cv2
import numpy as np

MAX_PSNR_DB = 60.0
"""Equal images would score infinity, which would swamp a mean and is not valid JSON."""
WINDOW_PX, WINDOW_SIGMA = 11, 1.5
LUMA_BORDER_PX = 4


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
    edge = WINDOW_PX // 2

    def local_mean(values: np.ndarray) -> np.ndarray:
        return cv2.GaussianBlur(values, (WINDOW_PX, WINDOW_PX), WINDOW_SIGMA)[edge:-edge, edge:-edge]

    # Centred, so that float32 keeps the small variance of a bright, flat area.
    a, b = restored.astype(np.float32) - 128, target.astype(np.float32) - 128
    mean_a, mean_b = local_mean(a), local_mean(b)
    variances = local_mean(a * a + b * b) - (mean_a * mean_a + mean_b * mean_b)
    covariance = local_mean(a * b) - mean_a * mean_b
    mean_a, mean_b = mean_a + 128, mean_b + 128
    c1, c2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2
    brightness = (2 * mean_a * mean_b + c1) / (mean_a * mean_a + mean_b * mean_b + c1)
    return float(np.mean(brightness * (2 * covariance + c2) / (variances + c2), dtype=np.float64))
