# The file system of `make image`, for a machine that has a container engine and is not Debian:
#   podman build -t usher .        or        docker build -t usher -f Containerfile .
ARG BUILDER=debian:12-slim

FROM ${BUILDER} AS build
WORKDIR /usher
COPY scripts/install-packages scripts/
RUN scripts/install-packages build
COPY . .
RUN make -j"$(nproc)" build/usher && scripts/image-root build/usher /image

FROM scratch
COPY --from=build /image/ /
LABEL org.opencontainers.image.title=usher
USER 65532:65532
ENV PATH=/usr/bin
ENTRYPOINT ["/usr/bin/usher"]
CMD ["run"]
