from ._bits import complexity as complexity
from ._bits import information as information
from ._triple import triple as triple
