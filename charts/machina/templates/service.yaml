{{ .Files.Get "files/service.yaml" }}
