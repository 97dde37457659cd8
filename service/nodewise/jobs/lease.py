"""A replica's sign of life. Once it lapses, the others take over its jobs."""

import secrets

import sqlalchemy as sa

from nodewise.jobs.database import REPLICAS, Database


class Lease:
    def __init__(self, database: Database, seconds: float) -> None:
        self.replica = secrets.token_hex(8)
        self._database, self._seconds = database, seconds

    def renew(self) -> None:
        now = self._database.now()
        with self._database.transaction() as connection:
            connection.execute(
                REPLICAS.delete().where((REPLICAS.c.id == self.replica) | (REPLICAS.c.alive_until < now))
            )
            connection.execute(REPLICAS.insert().values(id=self.replica, alive_until=now + self._seconds))

    def give_up(self) -> None:
        with self._database.transaction() as connection:
            connection.execute(REPLICAS.delete().where(REPLICAS.c.id == self.replica))

    def holders(self) -> list[str]:
        with self._database.transaction() as connection:
            current = REPLICAS.c.alive_until >= self._database.now()
            return list(connection.scalars(sa.select(REPLICAS.c.id).where(current)))
