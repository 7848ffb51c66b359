# Put PHOTOS=/path/to/your/photos into a file called .env, then see docs/installing.md.
name: facealbum

x-facealbum: &facealbum
  build:
    context: .
    args:
      UID: ${PHOTOS_UID:-1000}
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  environment:
    TZ: ${TZ:-UTC}
  volumes:
    - library:/library
    - ${PHOTOS:?Name the folder of your photos}:/photos:ro

services:
  web:
    <<: *facealbum
    ports:
      - "8000:8000"

  watch:
    <<: *facealbum
    command: [add, --watch, /photos]
    healthcheck:
      disable: true

volumes:
  library:
