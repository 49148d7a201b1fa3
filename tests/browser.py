"""Headless Chromium for the tests of the HTML reports."""

import os
import shutil

import pytest

_FLAGS = [
    *("headless", "disable-gpu", "disable-quic", "disable-background-networking"),
    *("disable-component-update", "disable-sync", "window-size=1200,900"),
]

needs_chromium = pytest.mark.skipif(
    not (shutil.which("chromium") and shutil.which("chromedriver")),
    reason="needs chromium and chromedriver",
)


def start_browser():
    """Return a Selenium driver, which is a context manager."""
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in [*_FLAGS, *["no-sandbox"] * is_root]:
        options.add_argument(f"--{flag}")
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))
