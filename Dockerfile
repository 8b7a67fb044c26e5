# One image for docker-compose.yml: mcpx, mcpx-report, and the nats-server release that the tests run.
FROM golang:1.26-alpine AS build
# SQLite is C.
RUN apk add --no-cache gcc musl-dev
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=1 go build -trimpath -ldflags '-s -w' -o /out/ ./cmd/mcpx ./cmd/mcpx-report github.com/nats-io/nats-server/v2

FROM alpine:3
# A new volume takes the owner and mode of the folder that it is mounted on.
RUN addgroup -g 10001 mcpx && adduser -D -u 10001 -G mcpx mcpx \
 && install -d /etc/mcpx /secrets \
 && install -d -o mcpx -g mcpx -m 700 /data /etc/mcpx/secrets /secrets/nats /secrets/stages
COPY --from=build /out/ /usr/local/bin/
COPY deploy/ /etc/mcpx/
USER 10001:10001
ENV MCPX_DATA=/data
EXPOSE 4222 8722
CMD ["mcpx", "serve"]
