"""Step 1: BlazePose reads every real picture. `python -m training.orientation.teacher DATA WORK`"""

import sys
from pathlib import Path

import cv2
import mediapipe
import numpy as np
from ai_edge_litert.interpreter import Interpreter
from scipy.special import expit

from training.orientation import clips, samples, stills
from training.orientation.samples import Landmarks, Sample

SOURCES = {
    "pku_reid": stills.read_bodies,
    "viper": stills.read_bodies,
    "pointing04": stills.read_heads,
    "stanford40": stills.read_unlabelled,
    "cafe_overhead": stills.read_unlabelled,
    "epfl_terrace1_c0": clips.read_clip,
    "epfl_terrace1_c1": clips.read_clip,
    "mot16_09": clips.read_clip,
}
SIDE = 256
# Each landmark's twin on the other side of the body.
TWINS = [
    0,
    4,
    5,
    6,
    1,
    2,
    3,
    8,
    7,
    10,
    9,
    *(index + (-1) ** (index + 1) for index in range(11, 33)),
]


class BlazePose:
    def __init__(self) -> None:
        path = Path(mediapipe.__file__).parent / "modules/pose_landmark/pose_landmark_full.tflite"
        self.model = Interpreter(str(path), num_threads=1)
        self.model.allocate_tensors()
        self.portraits = mediapipe.solutions.selfie_segmentation.SelfieSegmentation()

    def annotate(self, sample: Sample) -> None:
        if sample.box is None:
            mask = self.portraits.process(sample.image).segmentation_mask
            sample.mask = (255 * mask).astype(np.uint8)
            return
        centre, side = sample.box[:2] + sample.box[2:] / 2, 1.3 * sample.box[2:].max()
        readings = []
        for mirrored in False, True, False:
            pixels, metres, mask, presence, seen = self.read(sample.image, centre, side, mirrored)
            readings.append((pixels[:33], metres, mask, presence, seen))
            # Two extra landmarks say how the model would like the person framed.
            centre, side = pixels[33], 2.5 * np.linalg.norm(pixels[34] - pixels[33]) + 1
        pixels, metres, masks, presence, seen = map(np.array, zip(*readings, strict=True))
        sample.pose = Landmarks(pixels, metres, float(presence[1:].min()), seen.mean(0))
        sample.mask = (255 * masks[1:].mean(0)).astype(np.uint8)

    def read(
        self, image: np.ndarray, centre: np.ndarray, side: float, mirrored: bool
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, float, np.ndarray]:
        """Landmarks, mask, presence and visibility, all as of the unmirrored picture."""
        step = np.array([-side if mirrored else side, side]) / SIDE
        to_image = np.c_[np.diag(step), centre - step * SIDE / 2]
        view = cv2.warpAffine(image, to_image, (SIDE, SIDE), flags=cv2.WARP_INVERSE_MAP | 1)
        self.model.set_tensor(
            self.model.get_input_details()[0]["index"], view[None] / np.float32(255)
        )
        self.model.invoke()
        points, presence, mask, _, metres = (
            self.model.get_tensor(output["index"])[0] for output in self.model.get_output_details()
        )
        pixels = points.reshape(39, 5)[:, :2] * step + to_image[:, 2]
        metres = metres.reshape(39, 3)[:33]
        seen = expit(points.reshape(39, 5)[:33, 3])
        if mirrored:
            seen = seen[TWINS]
            pixels[:33], metres = pixels[TWINS], metres[TWINS] * [-1, 1, 1]
        mask = cv2.warpAffine(expit(mask), to_image, image.shape[1::-1])
        return pixels, metres, mask, presence[0], seen


def main(data: Path, work: Path) -> None:
    cv2.setNumThreads(1)
    teacher = BlazePose()
    for name, read in SOURCES.items():
        path = work / "taught" / f"{name}.pickle"
        if not path.exists():
            found = list(read(data, name))
            for sample in found:
                teacher.annotate(sample)
            samples.save(found, path)
            print(name, len(found), flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
