"""What benchmarks.speed compares with: python speed_peer.py VIDEO [yolo11n-pose.onnx].

Decodes every frame and, given the network, runs it twice a second at 640 pixels: no tracking,
angles or groups. It imports nothing of this project, so that its start-up is its own.
"""

import sys

import av

LOOKS_PER_S, LONG_SIDE, STRIDE = 2, 640, 32


def decode(video: str) -> None:
    with av.open(video) as container:
        for _ in container.decode(video=0):
            pass


def detect(video: str, network: str) -> None:
    import numpy as np
    import onnxruntime

    session, last_slot = onnxruntime.InferenceSession(network), -1
    with av.open(video) as container:
        for frame in container.decode(video=0):
            if (slot := int(frame.time * LOOKS_PER_S)) == last_slot:
                continue
            last_slot, scale = slot, LONG_SIDE / max(frame.width, frame.height)
            width, height = round(frame.width * scale), round(frame.height * scale)
            image = frame.to_ndarray(width=width, height=height, format="rgb24")
            image = np.pad(image, [(0, -height % STRIDE), (0, -width % STRIDE), (0, 0)])
            session.run(None, {"images": image.transpose(2, 0, 1)[None] / np.float32(255)})


if __name__ == "__main__":
    detect(*sys.argv[1:]) if sys.argv[2:] else decode(sys.argv[1])
