"""Noticing that a camera sends pictures but sees nothing: they are black, or frozen."""

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

# Sampled pixels keep the noise, and the thumbnail averages it away.
SAMPLED_SIZE, THUMBNAIL_SIZE = (320, 240), (40, 30)
# Levels of 255. Nearly all of a black picture is darker than this; the rest may be a caption.
BLACK_LEVEL, BLACK_SHARE = 12, 0.97
BLACK_S = 0.3  # a switch to infrared blanks a few frames
# Coding one picture again and again moves its thumbnail by no more than this.
RECODING_LEVELS = 3
# A sensor's noise makes frames differ even where nothing moves.
LEAST_REPEATED = 0.5


class PictureCheck:
    """Only a picture of people can be frozen: a good encoder repeats an empty room exactly."""

    def __init__(self, frozen_s: float) -> None:
        self._frozen_s = frozen_s
        self._reformatter = VideoReformatter()
        self._previous: np.ndarray = np.zeros(0)
        self._reference: np.ndarray = np.zeros(0)
        self._lit_s = self._changed_s = -np.inf
        self._frames = self._repeats = 0
        self._is_frozen = False

    def check(self, picture: av.VideoFrame, time_s: float, has_people: bool) -> str | None:
        """What is wrong with the picture, if anything."""
        grey = self._reformatter.reformat(
            picture, *SAMPLED_SIZE, "gray", interpolation="POINT", threads=1
        ).to_ndarray()
        thumbnail = cv2.resize(grey, THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA)
        if (thumbnail < BLACK_LEVEL).mean() < BLACK_SHARE:
            self._lit_s = time_s
        if (
            self._reference.size
            and cv2.absdiff(thumbnail, self._reference).max() <= RECODING_LEVELS
        ):
            self._frames += 1
            self._repeats += np.array_equal(grey, self._previous)
        else:
            self._reference, self._changed_s = thumbnail, time_s
            self._frames, self._repeats, self._is_frozen = 1, 0, False
        self._previous = grey.copy()
        if time_s - self._lit_s >= BLACK_S:
            return "its picture is black"
        is_repeating = self._repeats >= LEAST_REPEATED * self._frames
        has_lasted = time_s - self._changed_s >= self._frozen_s
        self._is_frozen |= has_people and is_repeating and has_lasted
        return "its picture is frozen" if self._is_frozen else None
