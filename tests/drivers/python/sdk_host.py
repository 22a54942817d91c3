"""A language host that can take part in `pulumi package add`, which the real hosts that the tests have are too old for.

Its SDK is the schema that the CLI hands it, and its program asks for the `nomad` package as a real SDK would.
"""

import signal
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
from pulumi.runtime.proto import language_pb2 as language
from pulumi.runtime.proto import language_pb2_grpc, plugin_pb2


class Host(language_pb2_grpc.LanguageRuntimeServicer):
    def GetPluginInfo(self, _request: object, _context: object) -> plugin_pb2.PluginInfo:
        return plugin_pb2.PluginInfo()

    def GeneratePackage(
        self, request: language.GeneratePackageRequest, _context: object
    ) -> language.GeneratePackageResponse:
        Path(request.directory).mkdir(parents=True, exist_ok=True)
        Path(request.directory, "schema.json").write_text(request.schema)
        return language.GeneratePackageResponse()

    def Link(self, _request: object, _context: object) -> language.LinkResponse:
        return language.LinkResponse()

    def InstallDependencies(self, _request: object, _context: object) -> Iterator[language.InstallDependenciesResponse]:
        return iter(())

    def GetRequiredPackages(self, _request: object, _context: object) -> language.GetRequiredPackagesResponse:
        nomad = plugin_pb2.PackageDependency(name="nomad", kind="resource", version="2.6.1")
        return language.GetRequiredPackagesResponse(packages=[nomad])


# The CLI ends a host with an interrupt.
signal.signal(signal.SIGINT, signal.SIG_DFL)
server = grpc.server(ThreadPoolExecutor())
language_pb2_grpc.add_LanguageRuntimeServicer_to_server(Host(), server)
print(server.add_insecure_port("127.0.0.1:0"), flush=True)
server.start()
server.wait_for_termination()
