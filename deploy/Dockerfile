# From the repository's root: docker build -f deploy/Dockerfile -t doorward .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --profile dist --path . --root /built && mkdir -m 700 /built/data

FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /built/bin/doorward /usr/local/bin/doorward
COPY --from=build --chown=65532:65532 /built/data /data
USER 65532:65532
ENV DOORWARD_LISTEN=0.0.0.0:8788 DOORWARD_DATA_DIR=/data
VOLUME /data
EXPOSE 8788
HEALTHCHECK --interval=15s --timeout=5s --start-period=10s CMD ["doorward", "health"]
ENTRYPOINT ["doorward"]
CMD ["serve"]
