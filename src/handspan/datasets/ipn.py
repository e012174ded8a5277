from dataclasses import dataclass
import numpy as np
FRAME_RATE=30
@dataclass(frozen=True)
class Recording:
    name:str
    subject:str
    fold:str
    drifts:bool
    poses:np.ndarray
    segments:list
