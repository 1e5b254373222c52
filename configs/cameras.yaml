# Every key, with its default. Only a camera's source is required.
# Paths start at this file's folder, and ${NAME} takes an environment variable.

timezone:                         # such as Europe/Berlin; default: this machine's
redis: redis://127.0.0.1:6379/0   # or "embedded", for a throwaway one
prefix: crowdwatch                # starts every Redis name; give each site on one Redis its own
model: fast                       # a preset or a .safetensors file
device: auto                      # auto, cpu, cuda, cuda:1
state_dir: state                  # the alert log, history, views, clips and labels
history_days: 30
offline_alert_s: 20               # a live camera that is down this long raises an alert

recordings:                       # limits for each live camera's overlays, and for all clips
  segment_s: 300
  max_gb: 10
  max_days: 7

# web:                            # the dashboard; off unless this section is here
#   host: 127.0.0.1
#   port: 8080
#   password: ${WEB_PASSWORD}     # required on any address but loopback

# mqtt:                           # a broker that gets the same messages as Redis
#   url: mqtt://127.0.0.1:1883    # or mqtts
#   username: crowdwatch
#   password: ${MQTT_PASSWORD}
#   certificate:                  # for mqtts: its own certificate, or its authority's
#   discovery: true               # announce the sensors to Home Assistant

# notify:
#   duty_officer:
#     url: json://127.0.0.1:9000/alerts   # any Apprise URL
#     min_severity: info          # info, warning or critical
#     format: text                # or json, for the event as Redis has it
#     remind_every: 300           # seconds, while a critical alert is unacknowledged; 0 is never

cameras:
  plain:                          # a camera with every default
    source: rtsp://192.0.2.10/stream1   # rtsp(s), onvif, http(s), rtmp(s), srt, /dev/video0, a file or a folder
    certificate:                  # for rtsps, https or rtmps: its own certificate, or its authority's
    transport: tcp                # or udp
    fps: 5                        # frames analysed a second, or "all"; lines, flow and dwell need 3 or more
    rotate: auto                  # or 0, 90, 180, 270: the clockwise turn that makes it upright
    aspect: auto                  # or the view's true shape, such as "16:9"
    reuse: true                   # keep the heads of parts that have not changed
    starts_at:                    # when a recording began, such as 2026-12-31 22:40
    recorded_fps:                 # for a bare .264 or .265 file, which has no timestamps
    realtime: false               # play a file at its own speed
    overlay:                      # an .mp4 to write, or an rtsp:// server to publish to
    caption:                      # shown on its pictures
    capacity:                     # the people that time_to_limit counts down to
    blur_heads: false
    ignore_faults: []             # moved (for a camera that pans) and frozen

  gate:                           # an example of the rest
    source: rtsp://192.0.2.11/stream1
    username: viewer
    password: ${GATE_PASSWORD}
    overlay: out/gate.mp4
    ground:                       # four or more floor marks, in the picture and in metres
      image: [[0.2, 0.85], [0.8, 0.85], [0.655, 0.21], [0.345, 0.21]]
      metres: [[0, 0], [8, 0], [8, 12], [0, 12]]
      camera_height_m: 8          # needed only where the marks cannot tell
      head_height_m: 1.6
    zones:                        # places are fractions of the picture's width and height
      stairs:
        polygon: [[0.3, 0.3], [0.7, 0.3], [0.7, 0.8], [0.3, 0.8]]
        area_m2:                  # computed from ground, unless it is given
        capacity: 150
        scale: walkway            # Fruin's levels: walkway or queue
        safety: true              # a warning above a peak of 4 people/m², critical above 5
        flow: true                # speed, direction, counterflow and pressure
        dwell: true               # how long people stay, and the wait for someone who joins now
    lines:
      door:
        points: [[0.3, 0.6], [0.7, 0.6]]   # drawn left to right, "in" is down the picture
    ignore:                       # heads here are not counted
      - [[0, 0], [0.1, 0], [0.1, 0.2], [0, 0.2]]
    hide:                         # counted, but shown in no picture
      - [[0.9, 0], [1, 0], [1, 0.3], [0.9, 0.3]]
    alerts:
      - zone: stairs              # leave out for the whole picture
        metric: density           # default: count
        above: 3
        clear_below: 2.4          # default: 80% of above
        for: 2                    # seconds
        clear_for: 5
        severity: warning         # info, warning or critical
      - zone: stairs
        metric: time_to_limit
        below: 60
        clear_above: 120          # default: 125% of below
      - line: door
        metric: in_per_min
        above: 200
      - above: 0
        during: ["Mon-Fri 23:30-05:00", "Sun"]   # only in these hours; default: always

groups:                           # totals across cameras
  north:
    zones: [gate/stairs, plain]
    capacity: 500
    alerts:
      - above: 450
  hall:                           # the people inside, from those who pass its doors
    doors: [gate/door]            # in place of zones; each line's "in" must lead inside
    reset_at: "04:00"             # when it is taken to be empty
    capacity: 500
    alerts:
      - above: 450
