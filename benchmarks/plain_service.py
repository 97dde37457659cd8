"""Nodewise lasso as a service is ordinarily written: FastAPI, joblib, and one scikit-learn Lasso a node."""

from typing import Literal

import numpy as np
from fastapi import FastAPI
from joblib import Parallel, delayed
from pydantic import BaseModel
from sklearn.linear_model import Lasso

app = FastAPI()


class FitRequest(BaseModel):
    data: list[list[float]]
    penalty: float


class FitResponse(BaseModel):
    coefficients: list[list[float]]
    adjacency_and: list[list[int]]
    adjacency_or: list[list[int]]


def fit_node(z: np.ndarray, node: int, penalty: float) -> np.ndarray:
    lasso = Lasso(alpha=penalty, fit_intercept=False).fit(np.delete(z, node, axis=1), z[:, node])
    return np.insert(lasso.coef_, node, 0.0)


@app.post("/fit")
def fit(request: FitRequest, prefer: Literal["processes", "threads"] = "processes") -> FitResponse:
    x = np.array(request.data)
    z = (x - x.mean(axis=0)) / x.std(axis=0)
    nodes = (delayed(fit_node)(z, node, request.penalty) for node in range(z.shape[1]))
    coefficients = np.array(Parallel(n_jobs=-1, prefer=prefer)(nodes))
    selected = coefficients != 0
    return FitResponse(
        coefficients=coefficients.tolist(),
        adjacency_and=(selected & selected.T).astype(int).tolist(),
        adjacency_or=(selected | selected.T).astype(int).tolist(),
    )
