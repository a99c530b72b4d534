package v1alpha3_test

import (
	"context"
	"log"
	"testing"

	"unbounded-kube.io/machina/test/apiserver"
)

var server *apiserver.Server

func TestMain(m *testing.M) {
	var err error
	if server, err = apiserver.Start(context.Background()); err != nil {
		log.Fatal(err)
	}
	m.Run()
	if err := server.Stop(); err != nil {
		log.Fatal(err)
	}
}
