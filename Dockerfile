# The builder's C library must be no newer than the runtime's.
ARG BUILDER=docker.io/library/rust:1.95-bookworm
# glibc and CA roots, with no shell and no package manager.
ARG RUNTIME=gcr.io/distroless/cc-debian12:nonroot

FROM ${BUILDER} AS build
WORKDIR /src
COPY . .
# The caches keep downloaded and compiled dependencies from one build to the next. Cargo goes by file times,
# which COPY keeps, so without the touch an older checkout would get the binary of a newer one.
RUN --mount=type=cache,target=/usr/local/cargo/registry,sharing=locked \
    --mount=type=cache,target=/src/target,sharing=locked \
    touch src/lib.rs src/main.rs \
    && cargo build --release --locked \
    && cp target/release/machinepool /machinepool

FROM ${RUNTIME}
COPY --from=build /machinepool /usr/local/bin/machinepool
# A number, so that the kubelet can tell that it is not root.
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/machinepool"]
CMD ["run"]
