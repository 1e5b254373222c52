# Put in your camera's address, and take the # off the lines that you need. Then:
#   crowdwatch check cameras.yaml --probe
#   crowdwatch run cameras.yaml
# Paths start at this file's folder, and ${NAME} takes an environment variable.

redis: redis://127.0.0.1:6379/0     # or "embedded", to try it without a server

web:                                # the dashboard, where you can draw zones and floor marks
  port: 8080
  # host: 0.0.0.0                   # for other machines to see it, which needs a password
  # password: ${WEB_PASSWORD}

# notify:
#   duty_officer:
#     url: json://127.0.0.1:9000/alerts   # any Apprise URL

cameras:
  gate:
    source: rtsp://192.0.2.10/stream1     # or onvif, http, rtmp, srt, /dev/video0, a file
    # username: viewer
    # password: ${GATE_PASSWORD}
    fps: 5                          # frames analysed a second
    # overlay: out/gate.mp4         # a recording with the points drawn on it
    # zones:
    #   stairs:                     # corners, as fractions of the picture's width and height
    #     polygon: [[0.2, 0.5], [0.8, 0.5], [0.8, 1], [0.2, 1]]
    #     area_m2: 40
    # alerts:                       # until there is a rule, only camera faults raise alerts
    #   - zone: stairs
    #     metric: density           # people a square metre; or count
    #     above: 4
