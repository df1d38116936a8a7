"""The videos that benchmarks.speed makes for itself."""

from dataclasses import replace
from pathlib import Path

import av
import numpy as np

from analytics.media.video import VideoWriter, read_video
from analytics.scenes.filming import film_scene
from analytics.scenes.looks import invent_look
from analytics.scenes.pinhole import Pinhole
from analytics.scenes.scene import Scene
from analytics.scenes.script import Actor, Circle

FPS = 25
EMPTY_S, LOOP_S = 3600, 2
CAFE_FRAMES, CAFE_ROUNDS = 94, 8  # each way, and there and back: a minute in all
ENTRY = Scene(
    Pinhole.overlooking(tilt_deg=22, field_of_view_deg=60, span_m=8, size=(1920, 1080)),
    [Actor(invent_look(3), (-5.2, 0)).walk((0, 0))],
    duration_s=3,
)


def film_late_entry(path: Path) -> None:
    """An empty room with a sensor's noise, over and over. Then someone walks in."""
    empty, entry = path.with_name("loop.mp4"), path.with_name("entry.mp4")
    film_scene(replace(ENTRY, actors=[], duration_s=LOOP_S), empty, FPS)
    film_scene(ENTRY, entry, FPS)
    join_videos([empty] * (EMPTY_S // LOOP_S) + [entry], path)


def film_to_and_fro(video: Path, path: Path) -> None:
    """A short clip, enlarged to 1080p and played forwards and backwards."""
    size, once = (1920, 1080), path.with_name("round.mp4")
    frames = list(read_video(video, size))
    chosen = np.searchsorted([frame.time_s for frame in frames], np.arange(CAFE_FRAMES) / FPS)
    with VideoWriter(once, size, FPS) as writer:
        for number, index in enumerate([*chosen, *chosen[::-1]]):
            writer.write(frames[index].to_rgb(), number / FPS)
    join_videos([once] * CAFE_ROUNDS, path)


def join_videos(parts: list[Path], path: Path) -> None:
    """Without encoding them again, so they must have been encoded alike."""
    with av.open(path, "w") as output:
        stream, shift = None, 0
        for part in parts:
            with av.open(part) as source:
                video = source.streams.video[0]
                stream = stream or output.add_stream_from_template(video)
                for packet in filter(lambda packet: packet.size, source.demux(video)):
                    packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                    packet.stream = stream
                    output.mux(packet)
                shift += round(video.frames / video.guessed_rate / video.time_base)


def find_entry_s() -> float:
    """When the walker's middle comes into the picture."""
    boxes = ((time_s, ENTRY.truth(time_s).boxes) for time_s in ENTRY.times(FPS))
    return EMPTY_S + next(time_s for time_s, box in boxes if (box[:, 0] > -box[:, 2] / 2).any())


def stage_crowd() -> Scene:
    """Twenty people in five circles. Every 20 s, one from each goes to the next circle."""
    circles = [Circle(centre) for centre in [(-3, -1.5), (0, -1.5), (3, -1.5), (1.5, 2), (-1.5, 2)]]
    actors = []
    for number in range(20):
        circle, place_deg = number // 4, 45 + 90 * (number % 4)
        actor = Actor(invent_look(number), circles[circle].locate(place_deg))
        for turn, until_s in enumerate(np.arange(20, 61, 20)):
            actor.join(circles[(circle + turn * (number % 4 == 0)) % 5], place_deg, until_s)
        actors.append(actor)
    return Scene(Pinhole.overlooking(tilt_deg=35, field_of_view_deg=60, span_m=11), actors, 60)
