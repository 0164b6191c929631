"""Short ways to write and read the tables of the tests."""

from manyarms import TableReservoir

ADS = "ad,views,clicks\na,100,10\na,200,30\nb,300,20\nb,50,2\n"


def rates(source, arm="ad", **options):
    return TableReservoir.from_rates(source, "clicks", "views", arm=arm, **options)


def log(source, **options):
    return TableReservoir.from_log(source, "arm", "ms", **options)


def means(table):
    return dict(zip(table.names, table.means.tolist(), strict=True))


def lines(text):
    return text.replace(" / ", "\n") + "\n"
