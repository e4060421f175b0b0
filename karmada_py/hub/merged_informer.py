"""A namespaced kind and its cluster-scoped twin as one cache, so that the two share one code path."""

from collections.abc import Callable, Hashable, Iterable, Iterator

from karmada_py.api.kinds import Kind
from karmada_py.api.objects import Json, Key, key_of
from karmada_py.kube import Client
from karmada_py.runtime.informer import Handler, Index, ObjectInformer


class MergedInformer:
    """Reads like one ObjectInformer. A key with no namespace belongs to the cluster-scoped kind."""

    def __init__(self, client: Client, namespaced: Kind, cluster_scoped: Kind) -> None:
        self.informers = (ObjectInformer(client, namespaced), ObjectInformer(client, cluster_scoped))

    def informer(self, key: Key) -> ObjectInformer:
        return self.informers[0 if key.namespace else 1]

    def kind(self, key: Key) -> Kind:
        return self.informer(key).kind

    def get(self, key: Key) -> Json | None:
        return self.informer(key).get(key)

    def __iter__(self) -> Iterator[Key]:
        return iter([*self.informers[0].keys(), *self.informers[1].keys()])

    def items(self) -> Iterator[tuple[Key, Json]]:
        return (item for informer in self.informers for item in informer.items())

    def __contains__(self, key: Key) -> bool:
        return key in self.informer(key)

    def __len__(self) -> int:
        return sum(map(len, self.informers))

    def observe(self, obj: Json) -> None:
        self.informer(key_of(obj)).observe(obj)

    def subscribe(self, handler: Handler[Json], *, replay: bool = True) -> Callable[[], None]:
        cancels = [informer.subscribe(handler, replay=None if replay else ()) for informer in self.informers]

        def unsubscribe() -> None:
            for cancel in cancels:
                cancel()

        return unsubscribe

    def index(self, values_of: Callable[[Json], Iterable[Hashable]]) -> Index[Json]:
        index = Index(values_of)
        self.subscribe(index.update)
        return index
