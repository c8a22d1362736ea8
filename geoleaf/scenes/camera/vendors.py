"""Where each maker of drones and cameras keeps the same facts."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Vendor:
    """XMP names, each a list of spellings. Angles are north-east-down, in the order yaw, pitch, roll."""

    name: str
    yaw: tuple[str, ...]
    pitch: tuple[str, ...]
    roll: tuple[str, ...]
    nadir_pitch_deg: float
    """-90 where the angles are those of the lens's axis, 0 where they are those of the airframe."""
    tilt_error_deg: float
    height: tuple[str, ...] = ()
    """Metres above the take-off point."""
    altitude: tuple[str, ...] = ()
    latitude: tuple[str, ...] = ()
    longitude: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()
    """Standard errors of the fix in metres, which add as squares."""
    fix_state: tuple[str, str] | None = None
    """A tag, and the value without which the stated errors are not believed."""


def _dji(*names: str) -> tuple[str, ...]:
    # Autel writes the same tags under `drone`.
    return tuple(f"{prefix}:{name}" for prefix in ("drone-dji", "drone") for name in names)


SENSOR_TAGS = (*_dji("ImageSource", "BandName"), "drone-skydio:CameraSource", "Camera:BandName")
"""Where a rig of several cameras says which one took a picture."""

VENDORS = (
    Vendor(
        "DJI",
        yaw=_dji("GimbalYawDegree", "FlightYawDegree"),
        pitch=_dji("GimbalPitchDegree"),
        roll=_dji("GimbalRollDegree"),
        nadir_pitch_deg=-90,
        tilt_error_deg=1,
        height=_dji("RelativeAltitude"),
        altitude=_dji("AbsoluteAltitude"),
        latitude=_dji("GpsLatitude", "Latitude"),
        longitude=_dji("GpsLongitude", "GpsLongtitude", "Longitude"),
        errors=("drone-dji:RtkStdLon", "drone-dji:RtkStdLat"),
        fix_state=("drone-dji:RtkFlag", "50"),
    ),
    Vendor(
        "Skydio",
        yaw=("drone-skydio:CameraOrientationNED/Yaw",),
        pitch=("drone-skydio:CameraOrientationNED/Pitch",),
        roll=("drone-skydio:CameraOrientationNED/Roll",),
        nadir_pitch_deg=-90,
        tilt_error_deg=2,
        altitude=("drone-skydio:AbsoluteAltitude",),
        latitude=("drone-skydio:Latitude",),
        longitude=("drone-skydio:Longitude",),
    ),
    Vendor(
        "senseFly",
        yaw=("sensefly:Heading",),
        pitch=("sensefly:PitchAngle",),
        roll=("sensefly:RollAngle",),
        nadir_pitch_deg=0,
        tilt_error_deg=5,
        height=("sensefly:Height",),
        latitude=("sensefly:Latitude",),
        longitude=("sensefly:Longitude",),
    ),
    Vendor(
        "Pix4D",
        yaw=("Camera:Yaw",),
        pitch=("Camera:Pitch",),
        roll=("Camera:Roll",),
        nadir_pitch_deg=0,
        tilt_error_deg=3,
        height=("Camera:AboveGroundAltitude",),
        errors=("Camera:GPSXYAccuracy",),
    ),
)
